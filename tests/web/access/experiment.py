NEEDS = {
    "GET /app/{environment}/experiments/{key}": "viewer",
}
