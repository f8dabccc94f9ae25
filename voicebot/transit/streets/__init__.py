"""Walking distances, landmarks and addresses from an OpenStreetMap extract."""
