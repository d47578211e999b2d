package manager

import (
	"context"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// endingCache lets a manager stop while its cache cannot sync, as when the API server is unreachable.
// controller-runtime would otherwise wait for the sync in a busy loop. The empty cache causes no wrong write, since
// every decision is checked against uncached reads.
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
