"""What `edgebert bench` measures and reports. Nothing else in the runtime imports it."""
