NEEDS = {
    "GET /app/{environment}/programme": "viewer",
}
