"""All the stand-ins of one command, and the variables that lead Google's clients to them."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rehearse.cloud.gateway.authority import Authority
from rehearse.cloud.gateway.google import GoogleFront
from rehearse.cloud.gateway.policy import MAIL_PORTS, Policy
from rehearse.cloud.gateway.proxy import serve_proxy
from rehearse.cloud.gateway.switchboard import Switchboard, listen, port_of
from rehearse.cloud.metadata.iam import iam_credentials
from rehearse.cloud.metadata.server import MetadataServer
from rehearse.cloud.notices import Notify
from rehearse.cloud.serving import LOOPBACK, serve
from rehearse.cloud.storage.api import StorageApi
from rehearse.cloud.storage.service import StorageSite
from rehearse.project import Project

_METADATA_VARIABLES = ("GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "grpc_proxy")
_NO_PROXY_VARIABLES = ("no_proxy", "NO_PROXY", "no_grpc_proxy")
_TRUST_VARIABLES = (
    "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
    "CURL_CA_BUNDLE",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "HTTPLIB2_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
)


@dataclass(frozen=True)
class Wiring:
    """Where the stand-ins listen, each as `host:port`."""

    storage: str
    metadata: str
    gateway: str
    trust_bundle: Path

    @property
    def variables(self) -> dict[str, str]:
        return {
            "STORAGE_EMULATOR_HOST": f"http://{self.storage}",
            "REHEARSE_GATEWAY": self.gateway,
            "REHEARSE_MAIL_PORTS": ",".join(map(str, sorted(MAIL_PORTS))),
            **dict.fromkeys(_METADATA_VARIABLES, self.metadata),
            **dict.fromkeys(_PROXY_VARIABLES, f"http://{self.gateway}"),
            **dict.fromkeys(_NO_PROXY_VARIABLES, f"localhost,{LOOPBACK}"),
            **dict.fromkeys(_TRUST_VARIABLES, str(self.trust_bundle)),
        }


@asynccontextmanager
async def offline_cloud(project: Project, folder: Path, notify: Notify) -> AsyncIterator[Wiring]:
    """`folder` gets the certificates to trust and the captured mail."""
    authority = Authority()
    authority.write_bundle(bundle := folder / "trusted.pem")
    async with AsyncExitStack() as stack:
        storage = StorageApi(stack.enter_context(StorageSite.of(project).open()))
        metadata = MetadataServer(project.identity)
        front = GoogleFront(storage, metadata, iam_credentials, notify)
        storage_port = await stack.enter_async_context(serve(storage))
        metadata_port = await stack.enter_async_context(serve(metadata))
        front_port = await stack.enter_async_context(serve(front))
        policy = Policy(project.config.local.allow_hosts)
        switchboard = Switchboard(policy, authority, front_port, folder / "mail", notify)
        stack.callback(switchboard.close)
        proxy = await listen(partial(serve_proxy, switchboard))
        stack.callback(proxy.close)
        yield Wiring(
            storage=f"{LOOPBACK}:{storage_port}",
            metadata=f"{LOOPBACK}:{metadata_port}",
            gateway=f"{LOOPBACK}:{port_of(proxy)}",
            trust_bundle=bundle,
        )
