// Opens each page in a frame of each width, measures it, and posts the results.
// @ts-check

/** Runs in porcupine's frame, which is sandboxed, and tells whether each label fits its bar. */
function measurePorcupine() {
  const bars = [...document.querySelectorAll('.history-rect')]
  if (bars.length === 0 || document.body.clientWidth === 0) return void setTimeout(measurePorcupine, 20)
  const labels = document.querySelectorAll('#canvas .history-text')
  top?.postMessage(bars.every((bar, i) => bar.getBoundingClientRect().width >= labels[i].getBoundingClientRect().width), '*')
}

/** @param {EventTarget} target @param {string} type @returns {Promise<any>} */
const next = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }))

/** @param {string} path @param {number} width */
async function measure(path, width) {
  const frame = Object.assign(document.createElement('iframe'), { src: path, width, height: 844 })
  document.body.replaceChildren(frame)
  await next(frame, 'load')
  const view = /** @type {Window} */ (frame.contentWindow)
  const page = view.document
  /** @param {string} selector */
  const all = (selector) => [...page.querySelectorAll(selector)]
  /** @param {Element} element */
  const box = (element) => element.getBoundingClientRect()
  /** @type {string[]} */
  const problems = []
  const firstScreen = all('header h1, header dd').filter((element) => box(element).bottom <= view.innerHeight).map((element) => element.textContent)

  const porcupines = /** @type {HTMLIFrameElement[]} */ (all('.porcupine'))
  for (const porcupine of porcupines) {
    const measured = next(window, 'message')
    porcupine.hidden = true // as it is, in effect, whenever its script runs before the page is laid out
    porcupine.srcdoc += `<script>(${measurePorcupine})()<\/script>`
    await next(porcupine, 'load')
    porcupine.hidden = false
    porcupine.closest('details')?.setAttribute('open', '')
    porcupine.scrollIntoView()
    if (!(await measured).data) problems.push("porcupine's labels do not fit their bars")
  }
  all('details').forEach((details) => details.setAttribute('open', ''))

  if (page.documentElement.scrollWidth > page.documentElement.clientWidth) problems.push('the page scrolls sideways')
  for (const element of all('.step p, .arrow, .charts svg, .counts, .machines b')) {
    const card = box(/** @type {Element} */ (element.closest('.card')))
    if (box(element).width < 10 || box(element).left < card.left || box(element).right > card.right) problems.push(`misplaced: ${element.outerHTML.slice(0, 80)}`)
  }
  for (const machine of all('.machines b')) {
    if (machine.scrollWidth > machine.clientWidth) problems.push(`cut off: ${machine.textContent}`)
  }
  const muted = view.getComputedStyle(all('footer')[0]).color
  if (all('.charts text').some((text) => view.getComputedStyle(text).fill !== muted)) problems.push("a chart does not follow the page's colours")
  if ('hacked' in window || all('script, img').length > 0) problems.push('text became markup')
  return { path, width, problems, firstScreen: firstScreen.join('\n'), charts: all('.charts svg').length, porcupines: porcupines.length }
}

/** @param {string[]} paths */
async function probe(paths) {
  const results = []
  for (const path of paths) {
    for (const width of [1200, 390]) {
      results.push(await measure(path, width).catch((error) => ({ path, width, problems: [String(error)] })))
    }
  }
  await fetch('/results', { method: 'POST', body: JSON.stringify(results) })
}

window.addEventListener('load', () => probe(new URLSearchParams(location.search).getAll('page')))
