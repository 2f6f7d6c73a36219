"""The API's resources. Each folder has one resource's request, operations, view and routes."""
