"""What all work needs: errors and notices, threads and memory, progress and saved names."""
