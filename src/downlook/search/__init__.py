"""`find`: ranks the people of result folders against a picture, a track or words."""
