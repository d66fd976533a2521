<orders><order id="7"><weight unit="kg">2</weight><tag>a</tag><tag>b</tag></order></orders>
