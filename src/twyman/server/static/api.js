// Lays out the OpenAPI document, with a form to try each route. Everything is inserted as text.

const root = new URL("..", location.href);
const byId = (id) => document.getElementById(id);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function call(path, options) {
  const headers = { Authorization: `Bearer ${byId("key").value.trim()}` };
  return fetch(new URL(`.${path}`, root), { ...options, headers });
}

function typeName(schema) {
  if (schema.$ref) return schema.$ref.split("/").pop();
  if (schema.anyOf) return schema.anyOf.map(typeName).join(" or ");
  if (schema.enum) return schema.enum.join(" | ");
  return schema.items ? `list of ${typeName(schema.items)}` : [schema.type ?? "any"].flat().join(" or ");
}

function resolved(api, schema = {}) {
  const inner = schema.anyOf?.[0] ?? schema.items;
  return inner ? resolved(api, inner) : schema.$ref ? api.components.schemas[typeName(schema)] : schema;
}

function fields(heading, schema) {
  const items = Object.entries(schema.properties ?? {}).map(([name, field]) =>
    make("li", {}, make("code", {}, name), " ", make("small", {}, typeName(field)), ` ${field.description ?? ""}`));
  return items.length ? [make("h3", {}, heading), make("ul", {}, ...items)] : [];
}

function operation(api, method, path, { description, parameters = [], requestBody, responses }) {
  const inputs = parameters.map(({ required }) => make("input", { required }));
  const labels = parameters.map(({ name, schema, description = "" }, n) =>
    make("label", {}, make("code", {}, name), " ", make("small", {}, typeName(schema)), ` ${description}`, inputs[n]));
  const sent = resolved(api, requestBody?.content["application/json"].schema);
  const example = Object.fromEntries((sent.required ?? []).map((name) => [name, ""]));
  const body = make("textarea", { rows: 4, value: JSON.stringify(example, null, 2) });
  const answer = make("pre", { role: "status" });

  async function send(event) {
    event.preventDefault();
    const query = new URLSearchParams();
    let target = path;
    parameters.forEach(({ name, in: place }, n) => {
      if (place === "path") target = target.replace(`{${name}}`, encodeURIComponent(inputs[n].value));
      else if (inputs[n].value) query.set(name, inputs[n].value);
    });
    answer.textContent = "Waiting…";
    try {
      const response = await call(`${target}?${query}`, { method, body: requestBody && body.value });
      const isJson = response.headers.get("Content-Type") === "application/json";
      const text = isJson ? JSON.stringify(await response.json(), null, 2) : await response.text();
      answer.textContent = `${response.status}\n${text}`;
    } catch (error) {
      answer.textContent = String(error);
    }
  }

  const editor = requestBody ? [...fields("Body", sent), make("label", {}, "JSON", body)] : [];
  return make("details", {},
    make("summary", {}, make("code", {}, `${method} ${path}`), make("span", {}, description)),
    make("form", { onsubmit: send }, ...labels, ...editor, make("button", {}, "Send")),
    answer,
    ...fields("Answer", resolved(api, responses[200].content["application/json"].schema)));
}

function sections(api) {
  const byTag = {};
  for (const [path, methods] of Object.entries(api.paths)) {
    for (const [method, details] of Object.entries(methods)) {
      (byTag[details.tags[0]] ??= []).push(operation(api, method.toUpperCase(), path, details));
    }
  }
  return Object.entries(byTag).flatMap(([tag, operations]) => [make("h2", {}, tag), ...operations]);
}

byId("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  try {
    const api = await (await call("/openapi.json")).json();
    byId("about").textContent = (api.detail ?? api.info.description).replaceAll("`", "");
    byId("operations").replaceChildren(...(api.paths ? sections(api) : []));
  } catch (error) {
    byId("about").textContent = String(error);
  }
};
