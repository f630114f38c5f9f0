"""Reading, features, endpoints and noise. Knows nothing of HMMs."""
