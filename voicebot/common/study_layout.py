"""The names by which a study directory is identified, shared with replay discovery."""

PROTOCOL_FILE_NAME = "protocol.toml"
EXPORT_DIRECTORY_NAME = "export"
