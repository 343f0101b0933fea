# Trains on a CPU in minutes. Its settings are the schema's defaults, so there is nothing to change here.
