//! Both ends of the engine's socket.
