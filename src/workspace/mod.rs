//! The private clone, its snapshots and delivery.
