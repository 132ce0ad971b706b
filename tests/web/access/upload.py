NEEDS = {
    "GET /app/{environment}/upload": "experimenter",
    "POST /app/{environment}/upload": "experimenter",
    "GET /app/{environment}/upload/{upload_id}": "experimenter",
    "POST /app/{environment}/upload/{upload_id}": "experimenter",
    "POST /app/{environment}/upload/{upload_id}/delete": "experimenter",
    "GET /app/{environment}/upload/{upload_id}/report": "experimenter",
}
