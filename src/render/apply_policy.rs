//! What a controller does with the objects of a target, beyond creating and updating them.

/// The default is the one with the most risks: what goes away is deleted, and nothing is forced.
#[derive(Clone, Copy, Debug, Default)]
pub struct ApplyPolicy {
    /// An object that leaves the output stays in the cluster.
    pub keeps_removed: bool,
    /// The objects stay in the cluster when the target itself is deleted.
    pub keeps_when_deleted: bool,
    /// An object whose update is refused is deleted and created again.
    pub recreates: bool,
}

impl ApplyPolicy {
    /// The policy by which one output takes the place of another. A deleted target has none of its own any more.
    pub fn between(before: Option<Self>, after: Option<Self>) -> Self {
        let keeps_removed = before.is_some_and(|old| old.keeps_when_deleted);
        after.unwrap_or(Self { keeps_removed, ..Self::default() })
    }
}
