// Requests. Paths are relative to the page's base, which holds the token.

const PATIENCE_MS = 30_000;

/** The reply to a GET, or to a POST if there is a body. A refusal is thrown with the server's reason. */
export async function ask(path, body, patienceMs = PATIENCE_MS) {
  const posting = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let reply;
  try {
    reply = await fetch(path, { ...posting, signal: AbortSignal.timeout(patienceMs) });
  } catch {
    throw new Error("The server does not answer. If it was stopped, start dubio review again and open its new address.");
  }
  if (reply.ok) return reply.json();
  const refusal = await reply.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `The server failed with status ${reply.status}.`);
}
