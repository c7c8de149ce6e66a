"""One linear dynamical system: identification, stability and Kalman inference."""
