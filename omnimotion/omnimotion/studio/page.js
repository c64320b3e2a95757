// Runs once in each page.
if (!window.studio) {
  const sound = () => document.getElementById("studio-sound");
  window.studio = {
    // Keep the sound with the figure, which the server moves.
    follow(seconds, playing) {
      const audio = sound();
      if (!audio) return;
      if (!playing || Math.abs(audio.currentTime - seconds) > 0.15) audio.currentTime = seconds;
      if (playing) audio.play().catch(() => {});
      else audio.pause();
    },
  };
  // A file that is dropped on a button is uploaded as if it had been chosen. Elsewhere, it must not replace the page.
  window.addEventListener("dragover", (event) => event.preventDefault(), true);
  window.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    const input = document.getElementById("file_upload_" + event.target.closest("button")?.id);
    if (!input) return;
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }, true);
}
