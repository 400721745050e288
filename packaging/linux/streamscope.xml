<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-streamscope-trace">
    <comment>Streamscope trace</comment>
    <icon name="streamscope"/>
    <glob pattern="*.sscope"/>
    <magic priority="60">
      <match type="string" offset="0" value="\211SSCOPE\n"/>
    </magic>
  </mime-type>
</mime-info>
