"""A small Kubernetes client."""

import http.client
import json
import select
import ssl
import threading
from urllib.parse import urlencode

GROUPS = {
    "machine.sapcloud.io/v1alpha1": "machines machineclasses machinedeployments machinesets",
    "coordination.k8s.io/v1": "leases",
    "admissionregistration.k8s.io/v1": "mutatingwebhookconfigurations validatingwebhookconfigurations "
    "validatingadmissionpolicies validatingadmissionpolicybindings",
    "apiextensions.k8s.io/v1": "customresourcedefinitions",
    "rbac.authorization.k8s.io/v1": "roles rolebindings clusterroles clusterrolebindings",
    "apps/v1": "deployments",
    "resources.gardener.cloud/v1alpha1": "managedresources",
    "policy/v1": "poddisruptionbudgets",
}
PATCH_TYPES = {dict: "application/merge-patch+json", list: "application/json-patch+json"}


class ApiError(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code = code


def path_of(plural, namespace=None, name=None, version=None):
    version = version or next((group for group, plurals in GROUPS.items() if plural in plurals.split()), "v1")
    parts = ["/api" if version == "v1" else "/apis", version, namespace and f"namespaces/{namespace}", plural, name]
    return "/".join(filter(None, parts))


def plural_of(obj):
    kind = obj["kind"].lower()
    return kind + "es" if kind.endswith("s") else kind[:-1] + "ies" if kind.endswith("y") else kind + "s"


def locate(obj, named=True):
    metadata = obj["metadata"]
    return path_of(plural_of(obj), metadata.get("namespace"), metadata["name"] if named else None, obj["apiVersion"])


def _has_news(sock):
    """On an idle connection, that is its end. select() would fail with a thousand descriptors open."""
    poll = select.poll()
    poll.register(sock, select.POLLIN)
    return poll.poll(0)


class Api:
    """`agent` is also the field manager. After a call, `warnings` holds what the server warned this thread of."""

    def __init__(self, port, ca, token, agent="test"):
        self.port, self.token, self.agent = port, token, agent
        self.context = ssl.create_default_context(cadata=ca)
        self.local = threading.local()

    @property
    def warnings(self):
        return getattr(self.local, "warnings", [])

    def _connection(self):
        connection = getattr(self.local, "connection", None)
        if not connection or not connection.sock or _has_news(connection.sock):
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.context, timeout=60)
            self.local.connection = connection
        return connection

    def call(self, method, path, body=None, content_type="application/json", **query):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type, "User-Agent": self.agent}
        connection = self._connection()
        try:
            target = path + ("?" + urlencode(query) if query else "")
            connection.request(method, target, None if body is None else json.dumps(body).encode(), headers)
            response = connection.getresponse()
            text = response.read().decode()
        except (OSError, http.client.HTTPException):
            connection.close()
            raise
        self.local.warnings = response.headers.get_all("Warning") or []
        result = json.loads(text) if text.startswith("{") else text
        if response.status >= 300:
            raise ApiError(response.status, result["message"] if isinstance(result, dict) else result)
        return result

    def find(self, path):
        """The object, or None."""
        try:
            return self.call("GET", path)
        except ApiError as error:
            if error.code != 404:
                raise
            return None

    def get(self, obj):
        return self.find(locate(obj))

    def list(self, plural, namespace=None, **query):
        result = self.call("GET", path_of(plural, namespace), **query)
        kind = {"apiVersion": result["apiVersion"], "kind": result["kind"].removesuffix("List")}
        return [kind | item for item in result["items"]]

    def create(self, obj, **query):
        return self.call("POST", locate(obj, named=False), obj, **query)

    def put(self, obj, **query):
        return self.call("PUT", locate(obj), obj, **query)

    def apply(self, obj):
        return self.call("PATCH", locate(obj), obj, "application/apply-patch+yaml", fieldManager=self.agent, force=True)

    def patch(self, obj, patch, subresource="", **query):
        return self.call("PATCH", locate(obj) + subresource, patch, PATCH_TYPES[type(patch)], **query)

    def annotate(self, obj, annotations):
        return self.patch(obj, {"metadata": {"annotations": annotations}})

    def label(self, obj, labels):
        return self.patch(obj, {"metadata": {"labels": labels}})

    def set_status(self, obj, status):
        return self.patch(obj, {"status": status}, "/status")

    def update(self, obj, edit):
        """A full update, as MCM makes them, repeated after a conflict."""
        for _ in range(50):
            current = self.get(obj)
            edit(current)
            try:
                return self.put(current)
            except ApiError as error:
                if error.code != 409:
                    raise
        raise AssertionError("50 conflicts in a row")

    def delete(self, obj, **query):
        return self.call("DELETE", locate(obj), **query)

    def purge(self, obj):
        """Deletes it if it is there, whatever its finalizers."""
        try:
            self.delete(obj, gracePeriodSeconds=0)
            self.patch(obj, {"metadata": {"finalizers": None}})
        except ApiError as error:
            if error.code != 404:
                raise

    def abandon(self, obj):
        """Like purge(), but the finalizers go first, as gardenlet has it in a migration."""
        for _ in range(50):
            try:
                version = self.patch(obj, {"metadata": {"finalizers": None}})["metadata"]["resourceVersion"]
                self.call("DELETE", locate(obj), {"preconditions": {"resourceVersion": version}})
                return
            except ApiError as error:
                if error.code == 404:
                    return
                if error.code != 409:  # a running MCM puts its finalizer back
                    raise
        raise AssertionError("50 conflicts in a row")


def refusal(action):
    """The message with which the API server refuses `action`."""
    try:
        action()
    except ApiError as error:
        return str(error)
    raise AssertionError("it was allowed")
