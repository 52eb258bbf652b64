// Calls the page's server. An error's message is fit to show.

export async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The local cloud does not answer. Is `duebell local` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}
