"""What the REST API's routers share."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.security import HTTPBearer

from twyman.service.installation import Installation
from twyman.service.platform import Actor


async def _installation(request: Request) -> Installation:
    found: Installation = request.app.state.installation
    return found


async def _actor(request: Request) -> Actor:
    found: Actor = request.state.actor
    return found


Here = Annotated[Installation, Depends(_installation)]
Who = Annotated[Actor, Depends(_actor)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Skip = Annotated[int, Query(ge=0, lt=2**31)]


def new_router() -> APIRouter:
    return APIRouter(
        prefix="/v1",
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the OpenAPI document: the key has been checked
        responses={"4XX": {"description": 'A refusal: `{"detail": "the cause and the cure"}`'}},
        generate_unique_id_function=lambda route: route.name,
    )
