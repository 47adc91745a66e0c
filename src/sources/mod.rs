//! Git, HTTP and OCI into the cache.
