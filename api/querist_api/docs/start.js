// Calls go to the address that this page came from, which may have a path prefix.
fetch("openapi.json")
  .then((response) => response.json())
  .then((spec) => {
    const servers = [{ url: new URL(".", location).href.slice(0, -1) }];
    SwaggerUIBundle({ domNode: document.querySelector("main"), spec: { ...spec, servers }, deepLinking: true });
  });
