NEEDS = {
    "GET /app/{environment}/health": "viewer",
}
