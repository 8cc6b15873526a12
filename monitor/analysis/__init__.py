"""Before and after the line runs: fitting, comparing and previewing profiles, and reporting on a history."""
