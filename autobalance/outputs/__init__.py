"""Views of a search for other people and programs: files, MLflow, a database, the terminal."""
