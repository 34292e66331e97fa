"""Pictures of measurements, as encoded images for reports."""
