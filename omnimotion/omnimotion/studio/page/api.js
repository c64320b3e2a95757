// Calls to the studio's Python.

/** Its `kind` is error, cancelled, replaced or lost, and its `field` is the control that it is about. */
export class Failure extends Error {
  constructor({ kind = "error", text, field }) {
    super(text);
    Object.assign(this, { kind, field });
  }
}

async function post(url, body) {
  let answer;
  try {
    const response = await fetch(url, { method: "POST", body });
    if (response.headers.has("File-Name")) {
      answer = new File([await response.blob()], decodeURIComponent(response.headers.get("File-Name")));
    } else {
      answer = await (response.headers.get("Content-Type") === "application/octet-stream"
        ? response.arrayBuffer()
        : response.json());
    }
  } catch {
    throw new Failure({
      kind: "lost",
      text: "The studio does not answer. Start it again, and this page will carry on.",
    });
  }
  if (answer.failure) throw new Failure(answer.failure);
  return answer;
}

export const call = (name, values = {}) => post(name, JSON.stringify(values));
export const upload = (batch, file) => post(`upload?${new URLSearchParams({ batch, name: file.name })}`, file);
