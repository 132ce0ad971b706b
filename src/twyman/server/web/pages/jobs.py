"""The page that shows long work's progress, and goes on to its result."""

from starlette.responses import Response

from twyman.server.web.routing import Pages
from twyman.server.web.visit import Visit

pages = Pages("jobs")


@pages.get("/{environment}/jobs/{job_id}", role="viewer")
def show(visit: Visit, job_id: str) -> Response:
    job = visit.job(job_id)
    if job.state == "done" and job.then and not visit.is_fragment:
        return visit.redirect(f"{job.then}{'&' if '?' in job.then else '?'}job={job.id}")
    return visit.render("job.html", job=job)
