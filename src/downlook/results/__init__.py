"""What a run leaves behind: tables, the camera file, the report and the annotated video."""
