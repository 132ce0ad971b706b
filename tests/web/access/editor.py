NEEDS = {
    "GET /app/{environment}/new": "experimenter",
}
