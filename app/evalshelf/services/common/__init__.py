"""What every subject needs: the caller, authorship, links, files, and work in a thread."""
