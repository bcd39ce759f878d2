// A chosen file's bytes, as long as they are those that the user was shown.

const CHANGED = "The file has changed since you chose it. Choose it again.";
const checksums = new WeakMap();

/** Of a file that was edited meanwhile, Chromium reads nothing, and Firefox reads the new bytes without a word. */
export async function bytesOf(file) {
  const bytes = await file.arrayBuffer().then(
    (buffer) => new Uint8Array(buffer),
    () => null,
  );
  if (bytes?.length !== file.size) throw new Error(CHANGED);
  let checksum = 0;
  for (let at = 0; at < bytes.length; at++) checksum = Math.imul(checksum ^ bytes[at], 16777619) + 1;
  if (checksum !== (checksums.get(file) ?? checksum)) throw new Error(CHANGED);
  checksums.set(file, checksum);
  return bytes;
}
