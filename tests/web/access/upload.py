NEEDS = {
    "GET /app/{environment}/upload": "experimenter",
}
