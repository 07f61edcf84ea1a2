"""What happens to one candidate: resampling, fitting, scoring and diagnostics."""
