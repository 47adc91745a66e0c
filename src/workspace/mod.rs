//! Discovery, the graph, invalidation, the watcher and background work.
