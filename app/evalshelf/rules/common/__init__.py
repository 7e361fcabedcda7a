"""What every subject needs: access, time, statistics and wording."""
