NEEDS = {
    "GET /app/{environment}/experiments": "viewer",
}
