/** Makes a group of A, B and C, in which A paid for these expenses of A and B. @param {string} name @param {string[]} titles */
export async function openGroup(name, titles) {
  const created = await page.request.post("/api/groups", { data: { name, members: ["A", "B", "C"] } });
  const { id } = await created.json();
  for (const title of titles) {
    const data = { title, amount: "30", date: "2026-05-01", payer: "A", sharers: ["A", "B"] };
    await page.request.post(`/api/groups/${id}/expenses`, { data });
  }
  await page.goto(`/#/${id}`);
  return id;
}
