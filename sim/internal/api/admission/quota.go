package admission

import (
	"context"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/quota"
)

// enforceQuotas refuses a write that would exceed a ResourceQuota. It counts only what is stored, so writes that are
// admitted at the same moment can exceed a quota together.
func (c *Chain) enforceQuotas(_ context.Context, req *Request) error {
	if req.Object == nil || req.Namespace == "" || req.Subresource != "" {
		return nil
	}
	for _, q := range quota.Of(c.store, req.Namespace) {
		if err := quota.Check(c.store, q, req.Resource.Storage, req.Object, req.Old); err != nil {
			return req.forbidden("%w", err)
		}
	}
	return nil
}
