//! The one way to start, confine and end a process for an agent.
