"""What is kept of a search: the output folder, the study, the summary and the result."""
