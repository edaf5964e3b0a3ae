//! Requests, streams, retries and usage of each model API.
