import { openGroup } from "./_group.mjs";

await openGroup("Trip", []);
await page.getByRole("link", { name: "Settings" }).click();
/** @type {string[]} */
const methods = [];
page.on("request", (request) => methods.push(request.method()));
// With no listener, the dialog is cancelled.
await page.getByRole("button", { name: "Delete group" }).click();
await page.reload();
expect(methods).not.toContain("DELETE");
