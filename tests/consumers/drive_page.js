// Appended to a report. It acts as a user would, and leaves what it saw in the page, as JSON.
{
  const all = selector => [...document.querySelectorAll(selector)];
  const texts = selector => all(selector).map(element => element.textContent);
  const frame = name => all('#flame button').find(button => button.textContent === name);
  const width = name => frame(name)?.offsetWidth / frame('all').offsetWidth;
  const seen = {
    totals: texts('#totals b'), marks: texts('#marks div'), functions: texts('#functions td'),
    source: texts('#paths td'), loss: texts('#loss td'), lossyBars: all('#timeline .bad').length,
    injected: all('img').length, title: document.title, width: width('checksum'),
    frames: texts('#flame button'), bad: texts('#tests .bad'),
    colour: frame('checksum')?.style.background.match(/\d+/g).map(Number),
    incidents: texts('#incidents summary'), spans: all('.spans div').map(span => span.title),
    histogramCalls: all('.histogram div').reduce((calls, bar) => calls + parseInt(bar.title, 10), 0),
    isImageWhole: all('td.image').every(
      cell => cell.scrollWidth <= cell.clientWidth && cell.offsetWidth > 30),
  };

  if (frame('checksum')) {
    frame('checksum').click();
    seen.zoomed = { width: width('checksum'), hasOthers: Boolean(frame('sort')) };
    frame('all').click();
    seen.widthAfter = width('checksum');
  }
  if (frame('checksum') && all('#search').length) {
    all('#search')[0].value = 'inser';
    all('#search')[0].dispatchEvent(new Event('input'));
    all('#functions a').find(link => link.textContent === 'insert')?.click();
    seen.code = all('#code[open] tr').map(row => [...row.children].map(cell => cell.textContent));
    seen.found = texts('#flame .found');
  }
  document.body.textContent = `\nSEEN ${btoa(JSON.stringify(seen))}\n`;
}
