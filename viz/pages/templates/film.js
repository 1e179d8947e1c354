// The film is a few pictures a second. It loops round the chosen bite, or runs on from the scrubber.
const film = (() => {
  const CLIP_S = [-2.5, 2.5], AHEAD = 8;
  const times_s = live?.film_s ?? [], picture = one("#film"), scrub = one("#scrub");
  let time_s = 0, clip_s = null, playing = false, shown = -1, last_ms = 0;

  function show(at_s) {
    time_s = Math.min(Math.max(at_s, 0), Number(scrub.max));
    scrub.value = time_s;
    one("#clock").value = `${time_s.toFixed(1)} s`;
    const index = Math.max(times_s.findLastIndex(each => each <= time_s), 0);
    if (!picture || index === shown) return;
    picture.src = `film/${shown = index}.jpg`;
    if (playing && index + AHEAD < times_s.length) new Image().src = `film/${index + AHEAD}.jpg`;
  }

  function play(now) {
    playing = now;
    one("[data-key=k]").firstChild.textContent = playing ? "Pause " : "Play ";
  }

  function advance() {
    const now_ms = performance.now(), next_s = time_s + Math.min(now_ms - last_ms, 250) / 1000;
    last_ms = now_ms;
    if (playing) show(clip_s && next_s > Math.min(clip_s[1], scrub.max) ? clip_s[0] : next_s);
  }

  function seek(at_s) {
    clip_s = null;
    play(false);
    show(at_s);
  }

  function loop(at_s) {
    clip_s = CLIP_S.map(each => at_s + each);
    play(true);
    show(clip_s[0]);
  }

  scrub.oninput = event => { event.stopPropagation(); seek(scrub.valueAsNumber); };
  if (picture) setInterval(advance, 50);
  return { loop, now: () => time_s, step: by_s => seek(time_s + by_s), toggle: () => play(!playing) };
})();
