import { openGroup } from "./_group.mjs";

const id = await openGroup("Trip <north>", []);
await page.goto("/");
expect(await page.locator(`a[href="#/${id}"]`).textContent()).toBe("Trip <north>");
