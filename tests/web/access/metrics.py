NEEDS = {
    "GET /app/{environment}/metrics": "viewer",
}
