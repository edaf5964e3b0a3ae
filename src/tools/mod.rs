//! Shell, files and MCP for the built-in agent.
