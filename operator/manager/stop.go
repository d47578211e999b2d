package manager

import (
	"context"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// endingCache lets a manager stop while its cache cannot fill, as when the API server is away. controller-runtime would
// wait for that in a busy loop. Nothing is decided on the empty cache, since a decision is made again past it.
type endingCache struct {
	cache.Cache
	life context.Context
}

func cacheUntil(life context.Context) cache.NewCacheFunc {
	return func(config *rest.Config, o cache.Options) (cache.Cache, error) {
		c, err := cache.New(config, o)
		return endingCache{c, life}, err
	}
}

func (c endingCache) WaitForCacheSync(ctx context.Context) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	return c.Cache.WaitForCacheSync(ctx) || c.life.Err() != nil
}
